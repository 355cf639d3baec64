// Keeps what a machine last showed when it crashes.
use vmlab

fn handle(event: Event, lab: Lab) {
    let machine = lab.machine(event.vm).expect("no such machine")
    lab.log(event.vm + " crashed; its last screen is in " + machine.screenshot("").expect("no screen"))
}
