# Sends lines to the shell command in the first argument. It answers as harness.py does.

proc await {text} {
    expect -exact $text {} default {error "did not see $text"}
}

# Tcl compiles only what is inside a procedure.
proc mean_seconds {count} {
    set start [clock microseconds]
    for {set number 0} {$number < $count} {incr number} {
        send "ping $number.\r"
        await "ping $number."
    }
    expr {([clock microseconds] - $start) / 1e6 / $count}
}

log_user 0
spawn /bin/sh -c [lindex $argv 0]
await ready
while {[gets stdin count] > 0} {
    puts "result [mean_seconds $count]"
    flush stdout
}
