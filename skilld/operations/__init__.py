"""Operations: what a request changes, how that is shown, and the one way to commit it or take it back."""
