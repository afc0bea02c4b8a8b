import gzip
from pathlib import Path

import gymnasium
import openpyxl
import pytest

from GAIL import GailError, load_demos
from GAIL.data.fitting import fit
from GAIL.spaces import Spaces

TABLE = "state_0,state_1,action_0,reward,done\n0.5,-1.25,1,2,0\n1500.5,0.001,0,3,1\n"
GERMAN = TABLE.replace(",", ";").replace(".", ",")


def read(content, name="table.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_demos(name)


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        GERMAN,
        TABLE.encode("utf-8-sig"),
        TABLE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace(",", "   "),
        TABLE.replace("\n", ",,\r") + ",,,,\r",
        TABLE.replace("-", "\u2212").replace("0.001", "1E-03"),
        TABLE.replace("1500.5", '"1,500.5"'),
        f"Run 3, by hand\nstate of the cart,\n\n{TABLE}\nExported in May\n",
        f"sep=;\nMesswerte für Lauf 2;;;;\n{GERMAN}".encode("cp1252"),
        GERMAN.replace(";0\n", ";FALSCH\n").replace(";1\n", ";WAHR\n").replace("1500", "1.500"),
        'state_0,state_1,action_0,reward,done\n"0,5","-1,25",1,2,FALSE\n"1500,5","0,001",0,3,TRUE',
        ",Done,State 1,State 0,Action,Reward,Note\n0,no,-1.25,0.5,1,2,k\n1,yes,0.001,1500.5,0,3,\n",
        f"# Made by hand, on day 2\n# {TABLE.replace(',', ' ')}# The end\n",
        TABLE.replace(",", ", "),
        TABLE.replace("\n1500", "\n\n# a pause, of 3, or 4, or 5, or 6, s\n" + TABLE[:37] + "1500"),
        'state,action,reward,done\n"[0.5, -1.25]",1,2,\n"[1.5005e+03\n 1.0e-03]",0,3,1\n',
        "state;action;reward;done\narray([0.5, -1.25]);1;2;F\n(np.float32(1500.5), 0.001);0;3;T",
        '"state_0" "state_1" "action" "reward" "done"\n"1" .5 -1.25 1 2 0\n"2" 1500.5 .001 0 3 1',
        gzip.compress(TABLE.encode("utf-16-le")),
        "episode,obs[0],obs[1],act,reward\nfirst,0.5,-1.25,1,2\n,1500.5,0.001,0,3\n",
    ],
)
def test_tables_as_people_save_them(content):
    memory = read(content)
    assert memory.states.tolist() == [[0.5, -1.25], [1500.5, 0.001]]
    assert memory.actions.tolist() == [[1], [0]]
    assert (memory.rewards.tolist(), memory.dones.tolist()) == ([2, 3], [False, True])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("state_0;action_0\n1,234;1\n2;0\n", "line 2: '1,234' is ambiguous"),
        ("state_0;action_0\n0,5;1\n1.234;0\n", "line 3: '1.234' is ambiguous"),
        (TABLE.replace(".", ","), "line 2 has 7 cells.*decimal commas"),
        (TABLE.replace("-1.25", ""), "line 2: 'state_1' is empty"),
        (TABLE + "lost,1,1,5,1\n", "line 4: 'state_0' is 'lost'"),
        ("state_0,action_0\n#DIV/0!,1\n2,0\n", "line 2: 'state_0' is '#DIV/0!'"),
        (TABLE.replace("0.001", "NaN"), "line 3: 'state_1' is NaN"),
        (TABLE.replace("state_1", "state_0"), "two columns"),
        (TABLE.replace("state_1", "state_2"), "numbered 0, 2"),
        (TABLE.replace("3,1", "3,2"), "0 or 1"),
        ('state,action\n"[1 ... 2]",1\n', "line 2: 'state' was printed with '...'"),
        ('state,action\n"[1, 2]",1\n[1],0\n', "line 3: 'state' has 1 values"),
        ("state;action\n(0,5, 1,2);1\n", "commas that may mark decimals"),
        ("state;action\n(0.5);1\n", "where a number belongs"),
        ('state,action,note\n1,1,"good\n2,0,\n3,1,\n', "line 2: a cell opens a quote"),
        ("episode,state\n" + "1,0.5\n2,0.5\n" * 3, "mixed up"),
        ("state,action\nNA,NA\n1,1\n", "line 2: 'state' is 'NA'"),
        (TABLE.partition("\n")[2], "no header"),
        (TABLE.partition("\n")[0], "no rows"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(content, cause):
    with pytest.raises(GailError, match=cause):
        read(content)


def test_a_states_file_finds_its_actions_and_lends_them_its_decimal_mark():
    Path("run1_actions.txt").write_text("0,5\n1,25\n")
    Path("run2_actions.txt").write_text("9\n")
    memory = read("1,5;2\n3;4\n", "run1_states.txt")
    assert (memory.states.tolist(), memory.actions.tolist()) == (
        [[1.5, 2], [3, 4]],
        [[0.5], [1.25]],
    )


def test_a_state_may_be_called_next_and_a_count_of_steps_may_mark_the_ends():
    header = "t,state_y,state_next_pipe,state_y_next,action,action_mask_0"
    memory = read(f"{header}\n0,1,2,3,0,1\n1,3,4,5,1,1\n0,6,7,8,0,1\n")
    assert (memory.states[0].tolist(), memory.actions[0].tolist()) == ([1, 2], [0])
    assert memory.dones.tolist() == [False, True, True]


def test_a_first_line_that_may_be_a_header_is_not_guessed_at():
    Path("actions.csv").write_text("0\n1\n")
    with pytest.raises(GailError, match="may be a header or a step"):
        read("0,1\n0.5,1.5\n2.5,3.5\n", "states.csv")


def test_a_workbook_is_read_sheet_by_sheet(caplog):
    book = openpyxl.Workbook()
    book.active.append(["Played on", "Monday"])
    for day in range(2):
        sheet = book.create_sheet()
        for row in (["Day", day], [], ["State 0", "Action", "Done"], [0.1 + day, "1", True]):
            sheet.append(row)
    book.save("play.xlsx")
    assert load_demos("play.xlsx").states.tolist() == [[0.1], [1.1]]
    assert "no states were found on the sheets Sheet," in caplog.text


def test_a_file_of_states_keeps_all_but_its_count_of_rows():
    Path("actions.csv").write_text("key\n1\n")
    memory = read("t,y,length,frame_angle,time_left\n0,1,2,3,4\n", "states.csv")
    assert (memory.states.tolist(), memory.actions.tolist()) == ([[1, 2, 3, 4]], [[1]])


def test_what_may_have_been_meant_as_an_end_is_pointed_out(caplog):
    read("step,state,done\n0,1,0\n1,2,0\n\n0,3,0\n1,4,1\n")
    assert "the lines 4 are blank" in caplog.text
    assert "goes back inside an episode, at rows 2" in caplog.text


def test_notes_in_a_folder_are_left_alone():
    Path("notes.txt").write_text("Recorded on day 2.\nThe last one is best.\n")
    Path("table.csv").write_text(TABLE)
    assert load_demos(".").memNum == 2


def test_named_columns_find_their_keys_in_any_order(caplog):
    box = gymnasium.spaces.Box(-9, 9, (2,))
    parts = {"goal": box, "goal_seen": gymnasium.spaces.Discrete(2), "place": box}
    spaces = Spaces.of(gymnasium.spaces.Dict(parts), box)
    header = "state_place_x,state_place_y,State Goal Seen,state_goal_x,state_goal_y"
    memory = fit(read(f"{header}\n4,5,1,2,3\n"), spaces, None, "", "")
    assert memory.states.tolist() == [[2, 3, 1, 4, 5]]
    assert not caplog.text
    fit(read(f"{header.replace('goal_y', 'other')}\n4,5,1,2,3\n", "b.csv"), spaces, None, "", "")
    assert "are read as" in caplog.text
    with pytest.raises(GailError, match="other"):
        load_demos(".")
