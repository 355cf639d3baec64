fn main() {
    let longest = 0
    for start in 1..=250000 {
        let n = start
        let steps = 0
        while n != 1 {
            if n % 2 == 0 { n = n / 2 } else { n = 3 * n + 1 }
            steps += 1
        }
        if steps > longest { longest = steps }
    }
    let sum = 0
    for i in 1..=3000 {
        for j in 1..=3000 { sum = (sum + i * j) % 1000003 }
    }
    println("{longest} {sum}")
}
