import re

from docs.table_reference import PAGE, updated_page


def test_the_table_reference_is_current():
    assert PAGE.read_text("utf-8") == updated_page(), "run `python docs/table_reference.py`"


def test_the_example_queries_give_rows(demo_lake):
    queries = re.findall(r"```sql\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert queries and all(len(demo_lake.sql(query)) for query in queries)
