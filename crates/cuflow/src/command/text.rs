//! Numbers and tables, for people.

/// `value` to four figures, with an SI prefix on `unit`.
pub fn si(value: f64, unit: &str) -> String {
    si_to(value, unit, 4)
}

/// As [`si`], to at most this many figures.
pub fn si_to(value: f64, unit: &str, figures: usize) -> String {
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (scale, prefix) =
        prefixes.into_iter().find(|(scale, _)| value.abs() >= *scale).unwrap_or((1.0, ""));
    let rounded: f64 =
        format!("{:.*e}", figures - 1, value / scale).parse().unwrap_or(value / scale);
    format!("{rounded} {prefix}{unit}").trim_end().into()
}

pub fn bytes(count: usize) -> String {
    indicatif::BinaryBytes(count as u64).to_string()
}

/// Lines of cells, padded into columns.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        // A width in `format!` may not pass 65,535.
        let pad = |(cell, width): (&String, &usize)| {
            cell.clone() + &" ".repeat(width - cell.chars().count())
        };
        let cells: Vec<String> = row.iter().zip(&widths).map(pad).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_a_prefix_and_lose_trailing_zeros() {
        assert_eq!(si(280e3, "S/s"), "280 kS/s");
        assert_eq!(si(1_728_000.0, ""), "1.728 M");
        assert_eq!(si(0.0, ""), "0");
        assert_eq!(si(0.123_456, "Hz"), "0.1235 Hz");
        assert_eq!(si_to(144_500_000.0, "Hz", 10), "144.5 MHz");
    }
}
