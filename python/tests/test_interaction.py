import contextlib
import re

import pytest
from helpers import REPOSITORY, SOON
from rigline import (
    VM,
    ExpectationError,
    Lab,
    Local,
    OperationTimeoutError,
    SmolVMError,
    Trace,
    ValidationError,
    run_script,
)


def test_a_terminal_is_driven_without_its_echo(box, tmp_path):
    with box.spawn(env={"N": "6"}, cwd="/tmp", size=(80, 24)) as shell:
        shell.send_line("echo $((N * 7)) $PWD # hidden", SOON)
        shell.expect_absent("hidden", SOON)
        assert shell.expect(re.compile(r"^\d+ /TMP$", re.I | re.M), SOON).endswith("42 /tmp")
        shell.resize(100, 30)
        shell.type("stty size; sleep 600\n")
        assert "30 100" in shell.expect_screen("30 100", SOON) and "30 100" in shell.screen
        shell.press("ctrl-c")
        shell.wait_for_input(SOON)
        shell.screenshot(tmp_path / "shell.png")
        shell.send(b"exit 3\r")
        assert shell.wait_for_exit(SOON) == 3
        assert repr(shell) == f"<Terminal shell on {box.vm_id}: the program exited with code 3>"
    assert (tmp_path / "shell.png").read_bytes().startswith(b"\x89PNG")


def test_a_missed_pattern_shows_the_screen(box):
    terminal = box.spawn("echo hello world; read line; exit 2")
    terminal.wait_for_input(SOON)
    with pytest.raises(OperationTimeoutError) as raised:
        terminal.expect("hello wrld", timeout=0.1)
    assert raised.value.details["screen"] == "hello world"
    with pytest.raises(ExpectationError, match="hello"):
        terminal.expect_absent("hello")
    for pattern in ("", re.compile("(?<=a)b")):
        with pytest.raises(ValueError):
            terminal.expect(pattern)
    terminal.send_line()
    with pytest.raises(ExpectationError, match="code 2"):
        terminal.expect("never", SOON)


TEXTS = ["<a> b\n", "é1_ &[]#~\n", "aab\n$", "x\nerror\n"]
PATTERNS = [r"\<a\>", ">[ _]b", r">\ b", r"^\w+_", r"\b1", r"[^\W\d]1", r"[&&~]\[", "[[]]", "[]#]~"]
PATTERNS += [r"^a{,2}b", r"\$\Z", "error$", "^error", r"[\s]\S$"]


@pytest.mark.parametrize("flags", [0, re.X | re.I, re.A | re.M])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_pattern_matches_what_it_does_in_python(flags):
    with Local() as host:
        for text in TEXTS:
            terminal = host.spawn('printf %s "$TEXT"', env={"TEXT": text})
            terminal.wait_for_exit(SOON)
            for source in PATTERNS:
                pattern, is_found = re.compile(source, flags), True
                with contextlib.suppress(ExpectationError):
                    terminal.expect_absent(pattern)
                    is_found = False
                assert is_found == bool(pattern.search(text)), (source, text)


def test_a_boot_loader_is_driven_by_its_screen(box, tmp_path):
    with pytest.raises(SmolVMError, match="display=on"):
        box.screen.text()
    with VM(cdrom="/usr/lib/grub-rescue/grub-rescue-cdrom.iso") as vm:
        title = vm.screen.wait_for_text(re.compile(r"GNU GRUB"), SOON)
        vm.screen.press("c")
        vm.screen.wait_for_text("grub>", SOON)
        vm.screen.type("set a=4; echo ${a}2nd\n")
        answer = vm.screen.wait_for_text("42nd", SOON)
        assert answer.center[1] > title.center[1]
        assert vm.screen.text((answer.x, answer.y, answer.width, answer.height)) == "42nd"
        assert vm.screen.find_text("no such words") is None
        vm.screen.screenshot(tmp_path / "grub.png")
        assert vm.screen.wait_for_image(tmp_path / "grub.png", SOON).x == 0
        with pytest.raises(OperationTimeoutError) as raised:
            vm.screen.wait_for_text("43rd", timeout=0.1)
        assert "42nd" in raised.value.details["cause"]


def test_a_lab_is_partitioned_saved_and_healed(tmp_path):
    with pytest.raises(ValidationError, match="no rigline.wcl"):
        Lab(tmp_path)
    with Lab(REPOSITORY / "examples/lab") as lab:
        client, server = lab["client"], lab["web"]
        assert repr(lab).endswith(": client, web>")

        def reaches(name):
            return client.run(f"ping -c 1 -w 5 {name}").ok

        lab.snapshot("whole")
        lab.cut("client", "web")
        assert not reaches("web")
        lab.heal("client", "web")
        segment = lab.segment("back")
        rule = segment.dns_set("alias.test", server.get_ip())
        assert (reaches("alias.test"), segment.remove(rule)) == (True, True)
        server.kill()
        assert not server.is_running
        lab.restore("whole")
        assert reaches("web")
    assert not client.is_running
    with pytest.raises(SmolVMError, match="closed"):
        client.start()


def test_a_trace_has_each_line_and_no_secret(tmp_path):
    with pytest.raises(AssertionError), Trace(tmp_path / "trace.html"), VM() as vm:
        secret = "hunter" + "2000"
        result = vm.run("echo $((6 * 7))nd $DB_PASSWORD", env={"DB_PASSWORD": secret})
        assert result.exit_code == 1
    page = (tmp_path / "trace.html").read_text()
    assert "42nd ***" in page and "test_interaction.py" in page and "AssertionError" in page
    assert secret not in page


def test_a_script_calls_python_tools(tmp_path):
    (script := tmp_path / "tools.rig").write_text(
        """@heard = null
        LOCAL
        TOOL double n=21 -> @twice
        EXPECT {{twice}} = 42
        EXPECT {{heard}} = "hello you"
        TOOL broken"""
    )

    def double(call):
        call.run('EXEC "echo hello" -> @word')
        call.set_variable("heard", f"{call.variable('word')} {call.variable('who')}")
        return 2 * call.args["n"]

    async def broken(call):
        return 1 / 0

    tools = {"double": double, "broken": broken}
    result = run_script(script, variables={"who": "you"}, tools=tools)
    assert (bool(result), result.outcome, result.exit_code) == (False, "failed", 1), result
    assert "[tool:broken] ZeroDivisionError" in result.report and "5/6 ok" in result.report
    assert result.trace.lower().startswith("<!doctype html>")
