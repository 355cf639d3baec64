fn generator(seed: int) -> fn() -> int {
    || {
        seed = (seed * 1103515245 + 12345) % 2147483648
        seed
    }
}

fn main() {
    let next = generator(42)
    let numbers: List[int] = []
    for _ in 0..300000 { numbers.push(next() % 1000003) }
    numbers.sort_by(|a, b| b - a)
    let total = 0
    for round in 0..20 {
        total += numbers.map(|n| n + round).filter(|n| n % 3 == 0).fold(0, |sum, n| sum + n)
    }
    println("{numbers[0]} {total}")
}
