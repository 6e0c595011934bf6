// The player. It keeps the moment, the map's playhead and the page's address in step by itself,
// so that playing and seeking never wait for the server. See player.py for the model's fields.

const SPEEDS = [0.5, 1, 2, 4, 8];
const CORNER_PX = 14;
const LEAST_BOX_PX = 8;
const MARKUP = `
  <div class="screen"><video playsinline></video><canvas></canvas><div class="curtain"></div></div>
  <div class="bar">
    <button class="play">Play</button>
    <input type="range" step="0.1" aria-label="Moment in the session">
    <span class="time"></span>
    <select aria-label="Speed"></select>
  </div>
  <div class="bar layers"></div>`;

/** The session's parts, played one after the other in one video element. */
class Reel {
  constructor(video, curtain, onChange) {
    Object.assign(this, { video, curtain, onChange, parts: [], part: null, waitingAt: null, until: null });
    video.addEventListener("ended", () => this.playNextPart());
    video.addEventListener("error", () => this.say("This browser cannot play the video."));
  }

  get time() {
    return this.waitingAt ?? this.video.currentTime;
  }

  get at() {
    return (this.part?.offset_s ?? 0) + this.time;
  }

  get length() {
    const last = this.parts.at(-1);
    return last.offset_s + last.length_s;
  }

  say(text) {
    this.curtain.textContent = text;
  }

  go(at, play = !this.video.paused) {
    const part = this.parts.findLast((each) => each.offset_s <= at) ?? this.parts[0];
    const time = Math.min(Math.max(at - part.offset_s, 0), part.length_s);
    const isSame = part.video_id && part.video_id == this.part?.video_id && part.has_file == this.part.has_file;
    Object.assign(this, { part, until: null, playsWhenReady: play });
    if (isSame && this.waitingAt == null) {
      this.video.currentTime = time;
      this.setPlaying(play);
    } else {
      this.waitingAt = time;
      if (!isSame) this.load(part);
    }
    this.onChange();
  }

  setPlaying(play) {
    if (play) this.video.play().catch(() => {});
    else this.video.pause();
  }

  async load(part) {
    const turn = (this.turn = Symbol());
    this.video.onloadedmetadata = null;
    this.video.removeAttribute("src");
    this.video.load();
    if (!part.has_file) return this.say(`The video of part ${part.part} is not in the lake. Give its folder to aolme scan.`);
    this.say("");
    for (;;) {
      const state = await fetch(`/playable/${part.video_id}`)
        .then((response) => response.json())
        .catch(() => ({ problem: "The video cannot be reached. Load the page again." }));
      if (turn != this.turn) return;
      if (state.problem) return this.say(state.problem);
      if (state.is_ready) break;
      this.say(`Making a copy that browsers can play: ${Math.floor(state.progress * 100)}%. This is needed only once.`);
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
    this.video.onloadedmetadata = () => {
      [this.video.currentTime, this.waitingAt] = [this.waitingAt, null];
      this.say("");
      this.setPlaying(this.playsWhenReady);
    };
    this.video.src = `/video/${part.video_id}`;
  }

  playNextPart() {
    const next = this.parts.find((each) => each.part > this.part.part && each.has_file);
    if (next && this.until == null) this.go(next.offset_s, true);
  }
}

/** The lake's boxes, fetched a block of time ahead. Only the blocks nearby are kept. */
class Boxes {
  constructor(blockS, onArrival) {
    Object.assign(this, { blockS, onArrival, blocks: new Map() });
  }

  at(videoId, time) {
    const number = Math.floor(time / this.blockS);
    const wanted = [number, number + 1].map((each) => `/boxes/${videoId}/${each}`);
    for (const address of wanted.filter((each) => !this.blocks.has(each))) {
      const rows = [];
      this.blocks.set(address, rows);
      fetch(address)
        .then((response) => response.json())
        .then((arrived) => this.onArrival(rows.push(...arrived)))
        .catch(() => {});
    }
    for (const address of this.blocks.keys()) {
      if (this.blocks.size > 8 && !wanted.includes(address)) this.blocks.delete(address);
    }
    return during(this.blocks.get(wanted[0]), time);
  }
}

function during(rows, time) {
  return (rows ?? []).filter((row) => row.start_s <= time + 0.001 && time + 0.001 < row.end_s);
}

/** The canvas over the video. Boxes are in the video's own pixels. */
class Overlay {
  constructor(canvas, video) {
    Object.assign(this, { canvas, video, pen: canvas.getContext("2d") });
  }

  fit(part) {
    const { canvas, video } = this;
    const [across, down] = [canvas.clientWidth, canvas.clientHeight];
    const aspect = video.videoWidth / video.videoHeight || part.width / part.height;
    const [width, height] = [Math.min(across, down * aspect), Math.min(down, across / aspect)];
    [this.left, this.top] = [(across - width) / 2, (down - height) / 2];
    [this.zoomX, this.zoomY] = [width / part.width, height / part.height];
    [canvas.width, canvas.height] = [across * devicePixelRatio, down * devicePixelRatio];
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "12px system-ui, sans-serif";
    this.captions = [];
  }

  pointOf(event) {
    return [(event.offsetX - this.left) / this.zoomX, (event.offsetY - this.top) / this.zoomY];
  }

  draw(box, colour, caption, { thick = false, handle = false } = {}) {
    const { pen } = this;
    if (box.x == null) return this.caption(caption, 4, 4, colour);
    const [x, y] = [this.left + box.x * this.zoomX, this.top + box.y * this.zoomY];
    const [width, height] = [box.width * this.zoomX, box.height * this.zoomY];
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: thick ? 3 : 1.5 });
    pen.strokeRect(x, y, width, height);
    if (handle) pen.fillRect(x + width - 5, y + height - 5, 10, 10);
    this.caption(caption, x, y - 16, colour);
  }

  caption(text, x, y, colour) {
    if (!text) return;
    const { pen, canvas } = this;
    const width = pen.measureText(text).width + 8;
    [x, y] = [Math.max(Math.min(x, canvas.clientWidth - width), 0), Math.min(Math.max(y, 0), canvas.clientHeight - 16)];
    while (this.captions.some((other) => x < other.x + other.width && other.x < x + width && Math.abs(y - other.y) < 16)) y += 4;
    this.captions.push({ x, y, width });
    pen.fillStyle = colour;
    pen.fillRect(x, y, width, 16);
    pen.fillStyle = "black";
    pen.fillText(text, x + 4, y + 12);
  }
}

/** Drawing, moving and resizing a seat with the pointer. */
class Drag {
  constructor(point, seats, overlay, drawsNew) {
    const [x, y] = (this.from = point);
    const isAtCorner = (seat) =>
      Math.hypot((seat.x + seat.width - x) * overlay.zoomX, (seat.y + seat.height - y) * overlay.zoomY) < CORNER_PX;
    const holds = (seat) => seat.x <= x && x <= seat.x + seat.width && seat.y <= y && y <= seat.y + seat.height;
    const smallestFirst = seats.toSorted((a, b) => a.width * a.height - b.width * b.height);
    const resized = smallestFirst.find(isAtCorner);
    this.pressed = resized ?? smallestFirst.find(holds);
    this.seat = drawsNew ? undefined : this.pressed;
    this.anchor = !this.seat ? point : resized ? [resized.x, resized.y] : null;
  }

  moveTo([x, y], part) {
    const within = (value, most) => Math.round(Math.min(Math.max(value, 0), most));
    const [dx, dy] = [x - this.from[0], y - this.from[1]];
    if (!this.box && Math.hypot(dx, dy) < LEAST_BOX_PX / 2) return;
    if (this.anchor) {
      const [left, right] = [x, this.anchor[0]].map((each) => within(each, part.width)).sort((a, b) => a - b);
      const [top, bottom] = [y, this.anchor[1]].map((each) => within(each, part.height)).sort((a, b) => a - b);
      this.box = { x: left, y: top, width: right - left, height: bottom - top };
    } else {
      const { width, height } = this.seat;
      this.box = { x: within(this.seat.x + dx, part.width - width), y: within(this.seat.y + dy, part.height - height), width, height };
    }
  }
}

function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${(Math.floor((seconds % 60) * 10) / 10).toFixed(1).padStart(4, "0")}`;
}

function isTyping(event) {
  return event.composedPath()[0].matches?.("input[type=text], input[type=number], textarea");
}

export function render({ model, el }) {
  el.innerHTML = MARKUP;
  const [video, canvas, curtain, play, slider, time, speed, layers] =
    ["video", "canvas", ".curtain", ".play", "[type=range]", ".time", "select", ".layers"].map((each) => el.querySelector(each));
  const { colours, boxes_s, layers: kindsOfLayer } = model.fixed;
  const reel = new Reel(video, curtain, show);
  const overlay = new Overlay(canvas, video);
  let boxes = new Boxes(boxes_s, show);
  let drag = null;
  let addressTimer = null;

  const send = (event, facts) => model.send_msg({ event, at_s: reel.at, ...facts });
  const seatsNow = () =>
    during(model.seats?.[reel.part.video_id], reel.time).filter((seat, at, all) => all.findIndex((each) => each.person == seat.person) == at);

  function show() {
    const { part } = reel;
    if (!part) return;
    if (reel.until != null && reel.at >= reel.until) {
      reel.until = null;
      video.pause();
    }
    Object.assign(slider, { max: reel.length, value: reel.at });
    time.textContent = `Part ${part.part}, ${clock(reel.time)}`;
    play.textContent = video.paused ? "Play" : "Pause";
    window.Bokeh.documents[0].get_model_by_name("playhead")?.setv({ location: reel.at }, { sync: false });
    addressTimer ??= setTimeout(updateAddress, 300);
    overlay.fit(part);
    if (part.has_file) drawBoxes(part);
  }

  function drawBoxes(part) {
    const kinds = [...layers.querySelectorAll(":checked")].flatMap((each) => kindsOfLayer[each.value]);
    const shown = (model.is_blind ? [] : boxes.at(part.video_id, reel.time)).filter((box) => kinds.includes(box.kind));
    for (const box of shown) {
      const thick = box.kind == "episode" || (box.kind == "region" && box.caption == model.selected);
      overlay.draw(box, colours[box.kind], box.caption, { thick });
    }
    if (model.spotlight) overlay.draw(model.spotlight, colours.score, model.spotlight.caption, { thick: true });
    for (const seat of seatsNow()) {
      const isSelected = seat.person == model.selected;
      const box = (drag?.seat == seat && drag.box) || seat;
      overlay.draw(box, isSelected ? colours.score : colours.region, seat.person, { thick: isSelected, handle: true });
    }
    if (drag?.box && !drag.seat) overlay.draw(drag.box, colours.score, "", { thick: true });
    canvas.setAttribute("aria-label", `Boxes: ${shown.map((box) => box.caption || box.kind).join(", ")}`);
  }

  function updateAddress() {
    addressTimer = null;
    const moment = { session: model.scene.session, part: reel.part.part, t: reel.time.toFixed(1) };
    history.replaceState(null, "", `?${new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(location.search)), ...moment })}`);
  }

  function whilePlaying() {
    show();
    if (!video.paused) requestAnimationFrame(whilePlaying);
  }

  function openScene() {
    const { parts, at_s, until_s } = model.scene;
    reel.parts = parts;
    reel.go(at_s, until_s != null);
    reel.until = until_s;
  }

  function setSpeed(index) {
    speed.selectedIndex = Math.min(Math.max(index, 0), SPEEDS.length - 1);
    video.playbackRate = video.defaultPlaybackRate = SPEEDS[speed.selectedIndex];
  }

  function onKey(event) {
    const key = event.key.length == 1 ? event.key.toLowerCase() : event.key;
    const step = event.shiftKey ? 10 : 1;
    const own = {
      " ": () => reel.setPlaying(video.paused),
      ArrowLeft: () => reel.go(reel.at - step),
      ArrowRight: () => reel.go(reel.at + step),
      "+": () => setSpeed(speed.selectedIndex + 1),
      "=": () => setSpeed(speed.selectedIndex + 1),
      "-": () => setSpeed(speed.selectedIndex - 1),
    }[key];
    // AltGr, which some keyboards need for brackets, also reports Ctrl and Alt.
    const isShortcut = event.metaKey || (event.ctrlKey != event.altKey && !"[]".includes(key));
    if (isTyping(event) || isShortcut || !(own || model.keys.includes(key))) return;
    event.preventDefault();
    if (own) own();
    else if (!event.repeat) send("press", { action: key });
  }

  for (const rate of SPEEDS) speed.add(new Option(`${rate}×`));
  setSpeed(SPEEDS.indexOf(1));
  for (const name of Object.keys(model.is_blind ? {} : kindsOfLayer).filter((each) => !model.seats || each != "Regions")) {
    const input = Object.assign(document.createElement("input"), { type: "checkbox", value: name, checked: model.layers.includes(name) });
    layers.appendChild(document.createElement("label")).append(input, ` ${name}`);
  }
  layers.onchange = show;
  speed.onchange = () => setSpeed(speed.selectedIndex);
  play.onclick = () => reel.setPlaying(video.paused);
  slider.oninput = () => reel.go(Number(slider.value));
  video.onplay = whilePlaying;
  for (const name of ["pause", "seeked", "loadeddata", "timeupdate"]) video.addEventListener(name, show);
  new ResizeObserver(show).observe(canvas);

  canvas.style.cursor = model.seats ? "crosshair" : "pointer";
  canvas.onpointerdown = (event) => {
    if (!model.seats) return reel.setPlaying(video.paused);
    video.pause();
    canvas.setPointerCapture(event.pointerId);
    // Regions overlap, so someone who has no box yet may well begin inside another's.
    const name = model.typed_name.toLowerCase();
    const drawsNew = name && !seatsNow().some((seat) => seat.person.toLowerCase() == name);
    drag = new Drag(overlay.pointOf(event), seatsNow(), overlay, drawsNew);
  };
  canvas.onpointermove = (event) => drag && show(drag.moveTo(overlay.pointOf(event), reel.part));
  canvas.onpointerup = () => {
    const { seat, pressed, box } = drag ?? {};
    drag = null;
    if (box && Math.min(box.width, box.height) >= LEAST_BOX_PX) {
      send("box", { person: seat?.person ?? null, box: [box.x, box.y, box.width, box.height] });
    } else if (pressed) send("select", { person: pressed.person });
  };

  window.addEventListener("keydown", onKey);
  // Or Space would also press whichever button was clicked last.
  window.addEventListener("keyup", (event) => event.key == " " && !isTyping(event) && event.preventDefault());
  window.addEventListener("aolme:seek", (event) => reel.go(event.detail));
  window.addEventListener("aolme:press", (event) => send("press", { action: event.detail }));
  model.on("scene", openScene);
  model.on("version", () => show((boxes = new Boxes(boxes_s, show))));
  model.on(["seats", "selected", "spotlight"], show);
  openScene();
}
