fn main() {
    let inside = 0
    for row in 0..600 {
        for column in 0..600 {
            let cx = float(column) / 200.0 - 2.0
            let cy = float(row) / 300.0 - 1.0
            let x = 0.0
            let y = 0.0
            let steps = 0
            while steps < 250 && x * x + y * y <= 4.0 {
                let next = x * x - y * y + cx
                y = 2.0 * x * y + cy
                x = next
                steps += 1
            }
            if steps == 250 { inside += 1 }
        }
    }
    println(inside)
}
