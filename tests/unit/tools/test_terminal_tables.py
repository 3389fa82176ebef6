from seastare.tools.tables import text_table


def test_columns_line_up_even_with_wide_characters():
    table = text_table("Ships", ["class", "n"], [["漁船", 1200], ["tug", 7]])
    assert table.splitlines() == ["Ships", "  class     n", "  漁船   1200", "  tug       7"]


def test_a_users_text_stays_text():
    names = ["[bold]a[/]", ":ship:", "x" * 500, "[/oops]"]
    rows = [[name] for name in (*names, "a\nb\x1b[2J")]
    lines = text_table("[red]", ["[link]"], rows).splitlines()
    assert [line.strip() for line in lines] == ["[red]", "[link]", *names, r"a\nb\x1b[2J"]
