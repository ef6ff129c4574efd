def itemsets() -> None:
    raise NotImplementedError
