fn main() {
    let counts: Map[string, int] = #{}
    let seed = 7
    for _ in 0..2000000 {
        seed = (seed * 1103515245 + 12345) % 2147483648
        let word = "word{seed % 50021}"
        counts[word] = counts.get(word).unwrap_or(0) + 1
    }
    let lines: List[string] = []
    for word in counts { lines.push(word.to_upper() + "=" + str(counts[word])) }
    println("{lines.len()} {lines[0]} {lines.join(",").len()}")
}
