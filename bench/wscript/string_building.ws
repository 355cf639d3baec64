fn main() {
    let length = 0
    let commas = 0
    for _ in 0..20 {
        let text = ""
        for i in 0..50000 { text += "item {i}," }
        length += text.len()
        for c in text {
            if c == ',' { commas += 1 }
        }
    }
    println("{length} {commas}")
}
