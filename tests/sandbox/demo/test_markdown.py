import pytest

from bot.sandbox.demo.markdown import to_html


def test_folds_and_tables_are_shown_and_the_marker_is_not():
    shown = to_html("<!-- stopbox -->\n<details><summary>A &amp; B</summary>\n\n| a |\n|---|\n| `b` |\n</details>")

    assert "<details><summary>A &amp; B</summary>" in shown
    assert "<td><code>b</code></td>" in shown
    assert "stopbox" not in shown


@pytest.mark.parametrize(
    ("markdown", "tag"),
    [
        ("<script>run()</script>", "<script"),
        ("Text <img src=x>", "<img"),
        ("![picture](https://example.com/a.png)", "<img"),
        ("<details ontoggle=run()>", "<details"),
        ("<summary>&lt;b&gt;</summary>", "<b"),
        ("[link](javascript:run())", "href"),
    ],
)
def test_other_html_stays_text(markdown, tag):
    assert tag not in to_html(markdown)


@pytest.mark.parametrize(
    ("path", "place"),
    [("pull/2", "#pull-2"), ("pull/1#issuecomment-7", "#comment-7"), ("-/merge_requests/1#note_7", "#comment-7")],
)
def test_a_link_to_the_sandbox_leads_to_its_place_on_the_page(path, place):
    assert f'href="{place}"' in to_html(f"[there](http://127.0.0.1:1/acme/infra/{path})")
