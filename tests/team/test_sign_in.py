from harness.team import Team


def test_a_token_says_whose_it_is(team: Team) -> None:
    ada = team.member("ada")
    assert ada.api("GET", "/v1/whoami")[1]["account"] == "ada"
    assert ada.tendle.report("list")["instances"] == []
    assert team.api(None, "GET", "/v1/sessions")[0] == 401
