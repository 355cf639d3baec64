fn main() {
    let levels = ["INFO", "WARN", "ERROR", "DEBUG"]
    let lines: List[string] = []
    for i in 0..50000 {
        lines.push("2027-01-02T10:{i % 60} {levels[i % 4]} host{i % 37} GET /api/items/{i} took={i * 7 % 900}ms")
    }
    let slow: Map[string, int] = #{}
    let errors = 0
    for _ in 0..14 {
        for line in lines {
            let fields = line.split(" ")
            if fields[1] == "ERROR" && line.contains("/items/1") { errors += 1 }
            let took = fields[5].slice(5, fields[5].len() - 2).parse_int().unwrap_or(0)
            if took > 450 { slow[fields[2]] = slow.get(fields[2]).unwrap_or(0) + took }
        }
    }
    println("{errors} {slow["host3"]}")
}
