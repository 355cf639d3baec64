struct Point { x: int, y: int }
struct Node { left: Option[Node], right: Option[Node] }

impl Point {
    fn plus(self, other: Point) -> Point { Point { x: (self.x + other.x) % 1009, y: (self.y + other.y) % 1013 } }
}

fn tree(depth: int) -> Node {
    if depth == 0 { return Node { left: None, right: None } }
    Node { left: Some(tree(depth - 1)), right: Some(tree(depth - 1)) }
}

fn size(node: Node) -> int {
    let count = 1
    if let Some(left) = node.left { count += size(left) }
    if let Some(right) = node.right { count += size(right) }
    count
}

fn main() {
    let at = Point { x: 0, y: 0 }
    let step = Point { x: 1, y: 2 }
    for _ in 0..3000000 {
        at = at.plus(step)
        step.x += 1
    }
    let nodes = 0
    for _ in 0..20 { nodes += size(tree(15)) }
    println("{at.x} {at.y} {nodes}")
}
