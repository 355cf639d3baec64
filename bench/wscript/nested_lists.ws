fn grid(size: int, step: int) -> List[List[int]] {
    let rows: List[List[int]] = []
    for i in 0..size {
        let row: List[int] = []
        for j in 0..size { row.push((i * step + j) % 17) }
        rows.push(row)
    }
    rows
}

fn main() {
    let size = 330
    let a = grid(size, 3)
    let b = grid(size, 5)
    let product = grid(size, 0)
    for i in 0..size {
        for j in 0..size {
            let sum = 0
            for k in 0..size { sum += a[i][k] * b[k][j] }
            product[i][j] = sum
        }
    }
    println(product[17][29])
}
