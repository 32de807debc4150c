"""Each way in which a field can name a whole table, with bingo's own cards as the table."""

import numpy as np
import pytest
from bingo_rules import card_calls, deal_cards

TICKETS = deal_cards(np.arange(20_000), seed=239, balls=90)
# Not in the order of the alphabet, and with characters that references and fields use too.
COLUMNS = [f"{14 - i}: a.b" for i in range(15)]


def csv(tickets, names=COLUMNS):
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *tickets]).encode()


def calls(tickets):
    return card_calls(tickets, balls=90)[1].tolist()


def play(table, **fields):
    return {"kind": "bingo", "balls": 90, "own_cards": table, **fields}


def grouping(tickets):
    """A job whose arrays are the tickets' columns, and then a count that serves for their names."""
    keys = {name: column.tolist() for name, column in zip(COLUMNS, tickets.T)}
    return {"kind": "reduce_by_key", "keys": {"columns": keys}, "op": "count", "group": "runs"}


def test_columns_by_name(server):
    columns = {f"n{i}": each for i, each in enumerate(TICKETS[:1500].T)}
    columns["n3"] = columns["n3"].tolist()
    assert server.run(**play({"columns": columns}))["calls"].tolist() == calls(TICKETS[:1500])
    error = server.refusal(**play({"columns": {**columns, "n14": [80]}}))
    assert error["field"] == "own_cards.columns.n14" and "equally long" in error["message"]


@pytest.mark.parametrize("rows", [5, 20_000])
def test_a_job_keeps_the_table_that_it_was_given(start, rows):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    first = daemon.upload(csv(TICKETS[:rows]), "cards.csv")
    record = daemon.submit(**play("cards.csv"))
    daemon.upload(csv(TICKETS[7:9]), "cards.csv")
    assert daemon.request("DELETE", f"/arrays/{first['id']}").status in (200, 204)
    daemon.stop()
    daemon.start()
    daemon.post("/queue/resume").expect(200)
    record = daemon.wait(record)
    assert record["request"]["own_cards"] == "cards.csv"
    assert daemon.result(record)["calls"].tolist() == calls(TICKETS[:rows])


def test_outputs_that_are_still_to_come(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    sources = [
        daemon.submit(**grouping(TICKETS[:9])),
        daemon.submit("count_if", values=[1], where="x > 0"),
        daemon.submit("bingo", cards=1),
        daemon.submit("bingo", cards=2),
    ]
    tables = [f"job_{source['id']}" for source in sources]
    records = [daemon.submit(**play(table)) for table in tables]
    steps = [play(tables[0], name="game"), {"kind": "sort", "keys": "game:calls"}]
    pipeline = daemon.submit("pipeline", steps=steps)
    assert daemon.refusal(**play(tables[0], pattern="blackout"))["field"] == "pattern"
    daemon.post(f"/jobs/{sources[3]['id']}/cancel").expect(200)
    daemon.post("/queue/resume").expect(200)

    played, empty, ragged, cancelled = map(daemon.wait, records)
    assert daemon.result(played)["calls"].tolist() == calls(TICKETS[:9])
    assert daemon.result(daemon.wait(pipeline))["keys"].tolist() == sorted(calls(TICKETS[:9]))
    assert "made no arrays" in empty["error"]["message"]
    assert ragged["error"]["field"] == "own_cards:first_bingo"
    assert cancelled["error"]["code"] == "dependency_failed"

    assert daemon.run(**play(tables[0]))["calls"].tolist() == calls(TICKETS[:9])
    assert daemon.failure(**play(tables[3]))["code"] == "dependency_failed"
    assert daemon.refusal(**play(tables[1]))["field"] == "own_cards"


def test_an_earlier_steps_arrays(server):
    server.upload(csv(TICKETS[:2]), "tickets")
    steps = [
        {"name": "tickets", **grouping(TICKETS[:50])},
        play("tickets", name="game"),
        {"kind": "sort", "keys": "game:calls", "values": "game:card"},
    ]
    result = server.run("pipeline", steps=steps)
    assert result["keys"].tolist() == sorted(calls(TICKETS[:50]))
    assert result["values"].tolist() == [1] * 50


def test_a_steps_names_go_on_to_the_next(server):
    rows = [[name, *ticket] for name, ticket in zip("abc", TICKETS)]
    table = server.upload(csv(rows, ["who", *COLUMNS]))
    steps = [play(table["id"], name="g"), {"kind": "sort", "keys": "g:calls", "values": "g:card"}]
    ranked = [name for _, name in sorted(zip(calls(TICKETS[:3]), "abc"))]
    assert server.run("pipeline", steps=steps)["values"].tolist() == ranked


def test_a_steps_missing_cell_is_refused(server):
    rows = [[i, *ticket] for i, ticket in enumerate(TICKETS[:3])]
    rows[1][4] = ""
    table = server.upload(csv(rows, ["who", *COLUMNS]), query="?dtype.5=int32")
    chosen = {"a": table["id"], "b": {"columns": {"who": [0, 1]}}, "on": "who", "how": "semi"}
    error = server.failure("pipeline", steps=[{"name": "t", "kind": "join", **chosen}, play("t")])
    assert "row 1 of" in error["message"] and "a blank in place 4" in error["message"]


def test_refusals(server):
    error = server.refusal("pipeline", steps=[play("nowhere.csv")])
    assert (error["code"], error["field"]) == ("unknown_array", "steps[0].own_cards")
    error = server.refusal(
        "pipeline", steps=[{"name": "s", "kind": "sort", "keys": [1]}, play("s")]
    )
    assert error["field"] == "steps[1].own_cards" and "has 1 column." in error["message"]
    wide = server.upload(csv([[1] * 501], [f"c{i}" for i in range(501)]))
    error = server.post("/jobs", play(wide["id"])).json["error"]
    assert error["code"] == "too_large" and "500 columns" in error["message"]
    assert "has 1 column." in server.refusal(**play(f"{wide['id']}:c7"))["message"]
