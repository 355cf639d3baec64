// With no `lab` parameter, no machine is started.
use process

fn main() {
    let name = process::args().first().unwrap_or("world")
    println("Hello, {name}!")
}
