fn main() {
    let seen: Map[int, int] = #{}
    let seed = 1
    for _ in 0..10000000 {
        seed = (seed * 1103515245 + 12345) % 2147483648
        let key = seed % 400009 * 31
        seen[key] = seen.get(key).unwrap_or(0) + 1
    }
    let found = 0
    for key in 0..5000000 {
        if seen.contains_key(key) { found += seen[key] }
    }
    println(found)
}
