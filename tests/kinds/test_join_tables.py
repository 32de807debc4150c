"""What join takes for a table."""

ORDERS = {"columns": {"customer": [1, 2], "product": [2, 3]}}


def test_one_column_with_a_header_goes_by_it(server):
    recalled = server.upload(b"product\n2\n")["id"]
    fields = {"a": ORDERS, "b": recalled}
    assert server.run("join", **fields, on="product")["customer"].tolist() == [1]
    error = server.refusal("join", **fields, on="customer")
    assert 'the nearest name is "product"' in error["message"]


def test_a_job_that_made_no_arrays_is_no_table(server):
    counted = server.job("count_if", values=[1], where="x > 0")
    error = server.refusal("join", a=ORDERS, b=f"job_{counted['id']}", on="customer")
    assert (error["code"], error["field"]) == ("unknown_array", "b")
