import pickle
import threading

import pydantic
import pytest
from helpers import SOON, eventually
from rigline import (
    VM,
    Callback,
    CommandBlockedError,
    CommandExecutionUnavailableError,
    CommandFailedError,
    CommandResult,
    Local,
    MachineDiedError,
    OperationTimeoutError,
    SmolVMError,
)


def test_a_result_is_a_frozen_model_of_three_fields(box):
    result = box.run(r"printf ' é\377\n'; echo oops >&2; exit 3")
    assert result == CommandResult(exit_code=3, stdout=" é\ufffd\n", stderr="oops\n")
    assert result.model_dump() == {"exit_code": 3, "stdout": " é\ufffd\n", "stderr": "oops\n"}
    assert (bool(result), result.ok, result.output) == (True, False, "é\ufffd")
    with pytest.raises(pydantic.ValidationError):
        result.exit_code = 0


def test_nothing_carries_over_between_commands(box):
    box.run("cd /tmp; export WORD=one")
    assert box.run('echo "$PWD $WORD $#"').output == "/root  0"


def test_input_folder_and_variables_stay_text(box):
    value = 'it\'s "$HOME" `id`\n*'
    for shell in ("login", "raw"):
        script = 'cat; printf "%s|%s|%s" "$PWD" "$WORD" "$#"'
        result = box.run(script, shell=shell, stdin="é|", cwd="/tmp", env={"WORD": value})
        assert result.stdout == f"é|/tmp|{value}|0"
    assert box.run("wc -c", stdin=bytes(5 << 20)).output == str(5 << 20)


def test_only_login_shells_get_the_profile_and_the_variables(vm):
    vm.run("echo 'export FROM=profile PATH=/bin' > /etc/profile")
    assert vm.set_env_vars({"PATH": "/opt:/bin", "A": "1"}) == ["A", "PATH"]
    assert vm.run("echo $FROM $PATH $A").output == "profile /opt:/bin 1"
    assert vm.run("echo $FROM$A", shell="raw").output == ""
    assert vm.set_env_vars({}) == []
    assert vm.unset_env_vars(["A", "B"]) == {"A": "1"}
    assert vm.set_env_vars({"B": "2"}, merge=False) == ["B"]
    assert vm.list_env_vars() == VM.from_id(vm.vm_id).list_env_vars() == {"B": "2"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"command": " \n"}, "command cannot be empty"),
        ({"command": "true", "timeout": 0}, "timeout must be >= 1"),
        ({"command": "true", "shell": "bash"}, "shell must be 'login' or 'raw'"),
        ({"command": "true", "env": {"A B": ""}}, "invalid environment variable name 'A B'"),
    ],
)
def test_bad_arguments_are_refused(box, arguments, message):
    with pytest.raises(ValueError, match=message):
        box.run(**arguments)


def test_check_raises_with_the_result(box):
    with pytest.raises(CommandFailedError, match="exited with code 4") as raised:
        box.run("echo why >&2; exit 4", check=True)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.result.stderr, str(copy)) == ("why\n", str(raised.value))


def test_a_traceback_shows_no_secret(box):
    with pytest.raises(CommandFailedError) as raised:
        box.run("echo $PASSWORD; false", env={"PASSWORD": "hunter2000"}, check=True)
    assert (raised.value.__notes__, raised.value.result.output) == (["stdout: ***"], "hunter2000")


def test_a_command_is_never_an_option(box):
    assert box.run("-v").exit_code == 127


def test_a_timeout_kills_the_command_and_keeps_its_output(box):
    with pytest.raises(OperationTimeoutError) as raised:
        box.run("echo so far; echo >&2; sleep 601 & sleep 602", timeout=5)
    error = raised.value
    assert (error.stdout, error.stderr) == ("so far\n", "\n")
    assert (error.message, error.timeout_seconds) == ("Operation 'run' timed out after 5s", 5)
    assert not isinstance(error, TimeoutError)
    eventually(lambda: not box.run("pidof sleep").ok)


def test_output_streams_while_the_command_runs(box):
    box.run("mkfifo /tmp/gate")
    script = r"echo one; printf '\303' >&2; cat /tmp/gate; printf '\251\nend' >&2; exit 7"
    with box.stream(script) as process:
        lines = process.lines()
        assert (next(lines), process.exit_code) == ("one", None)
        box.run(": > /tmp/gate")
        assert (list(lines), process.exit_code) == (["é", "end"], 7)


def test_lines_go_on_where_the_last_reader_stopped(box):
    process = box.stream(r"printf '1\n2\r\n\n4'")
    assert (next(process.lines()), list(process.lines())) == ("1", ["2", "", "4"])


def test_leaving_a_stream_kills_its_command(box):
    with box.stream("yes") as process:
        assert next(iter(process)).stream == "stdout"
    eventually(lambda: not box.run("pidof yes").ok)
    with pytest.raises(OperationTimeoutError):
        box.stream("sleep 600", timeout=1).wait()


def test_only_a_callback_before_the_command_can_stop_it(vm, caplog):
    heard = []

    class Guard(Callback):
        def on_pre_run(self, ctx):
            if "rm" in ctx.command:
                raise CommandBlockedError("not that")

        def on_post_run(self, ctx):
            heard.append((ctx.vm_id, ctx.result.exit_code))
            raise RuntimeError("only watching")

        def on_run_error(self, ctx):
            heard.append(type(ctx.error))

    vm.add_callback(Guard())
    for start in (vm.run, vm.stream):
        with pytest.raises(CommandBlockedError):
            start("rm /etc/passwd")
    assert vm.run("test -e /etc/passwd").ok
    with pytest.raises(OperationTimeoutError):
        vm.run("sleep 600", timeout=1)
    assert heard == [(vm.vm_id, 0), OperationTimeoutError]
    assert "only watching" in caplog.text


def test_commands_run_as_another_user():
    with VM(ssh_user="nobody") as vm:
        assert vm.run("id -un").output == "nobody"
        with vm.as_user("root") as root:
            assert root.run("id -un").output == "root"
        assert vm.status == "running"


def test_a_crash_fails_the_call_with_the_console(vm):
    with pytest.raises(MachineDiedError) as raised:
        vm.run("echo c > /proc/sysrq-trigger", timeout=SOON)
    assert "Kernel panic" in raised.value.details["console"]
    eventually(lambda: vm.status == "error")
    assert vm.start().run("true").ok


@pytest.mark.vm(agent=False)
def test_with_no_agent_there_is_only_the_console(vm):
    assert not vm.can_run_commands()
    with pytest.raises(CommandExecutionUnavailableError, match=f"in VM '{vm.vm_id}': it has no"):
        vm.run("true")
    vm.console().send_line("echo $((6 * 7))nd", SOON)
    assert vm.console().expect("42nd", SOON).endswith("42nd")


def test_eight_threads_are_in_eight_guests_at_once():
    everyone, names = threading.Barrier(8, timeout=5 * SOON), []

    def drive():
        with VM() as vm, vm.stream("hostname; sleep 600") as process:
            names.append(next(process.lines()) == vm.vm_id)
            everyone.wait()

    threads = [threading.Thread(target=drive) for _ in range(8)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert (names, everyone.broken) == ([True] * 8, False)


def test_a_waiting_command_lets_other_threads_run(box):
    box.run("mkfifo /tmp/meeting")
    other = threading.Thread(target=box.run, args=("echo met > /tmp/meeting", SOON))
    other.start()
    assert box.run("cat /tmp/meeting", SOON).output == "met"
    other.join()


def test_the_host_is_a_machine_too(tmp_path):
    with Local(tmp_path) as host:
        assert host.run("pwd", shell="raw").output == str(tmp_path)
    with pytest.raises(SmolVMError, match="closed"):
        host.run("true")
