fn fib(n: int) -> int { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }

fn tak(x: int, y: int, z: int) -> int {
    if y >= x { return z }
    tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y))
}

fn main() {
    println(fib(34))
    println(tak(27, 18, 9))
}
