//! A label selector in the form that `kubectl -l` takes.

use kube::core::{Expression, Selector};

/// It has been validated by the API server, which lists by it.
pub(super) fn parse(selector: &str) -> Selector {
    let mut is_in_set = false;
    let ends_term = |c| {
        is_in_set = (is_in_set || c == '(') && c != ')';
        c == ',' && !is_in_set
    };
    selector.split(ends_term).map(expression).collect()
}

fn expression(term: &str) -> Expression {
    let word = |text: &str| text.trim_matches([' ', '=', '!', ')']).to_owned();
    if let Some((head, set)) = term.split_once('(') {
        let (key, operator) = head.trim().split_once(' ').unwrap_or_default();
        let build = if word(operator) == "in" { Expression::In } else { Expression::NotIn };
        return build(word(key), set.split(',').map(word).collect());
    }
    match term.split_once('=') {
        Some((key, value)) if key.ends_with('!') => Expression::NotEqual(word(key), word(value)),
        Some((key, value)) => Expression::Equal(word(key), word(value)),
        None if term.contains('!') => Expression::DoesNotExist(word(term)),
        None => Expression::Exists(word(term)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_term_is_read() {
        let selector = super::parse("a=1, b == 2,c!=3, d in (x, y),e notin(z), f, !g");
        assert_eq!(selector.to_string(), "a=1,b=2,c!=3,d in (x,y),e notin (z),f,!g");
    }
}
