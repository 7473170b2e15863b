pub fn total(prices: &[i32]) -> i32 {
    let mut total = 0;
    for price in prices {
        total += price;
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two() {
        assert_eq!(total(&[1, 2]), 3);
    }
}
