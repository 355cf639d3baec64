enum Expr { Input, Number(int), Sum(Expr, Expr), Product(Expr, Expr) }

fn build(depth: int) -> Expr {
    if depth == 0 { return Expr::Input }
    if depth % 2 == 0 { return Expr::Sum(build(depth - 1), build(depth - 1)) }
    Expr::Product(build(depth - 1), Expr::Number(depth))
}

fn eval(expr: Expr, input: int) -> int {
    match expr {
        Input => input
        Number(n) => n
        Sum(a, b) => eval(a, input) + eval(b, input)
        Product(a, b) => eval(a, input) * eval(b, input) % 10007
    }
}

fn main() {
    let expr = build(20)
    let total = 0
    for input in 0..3000 { total += eval(expr, input) }
    println(total)
}
