from skilld.operations.operation import Operation, combine

LISTS = [field for field, default in Operation._field_defaults.items() if default == ()]


def test_combine_joins_every_list_in_order():
    def part(label):
        return Operation(command=label, **{field: (f"{label} {field}",) for field in LISTS})

    assert combine("both", [part("a"), part("b")]) == Operation(
        command="both", **{field: (f"a {field}", f"b {field}") for field in LISTS}
    )


def test_combine_of_no_parts_changes_nothing():
    assert combine("none", []) == Operation(command="none")


def test_verbose_install_lists_every_file(synced):
    folder = synced.skill("downloads/fonts")
    for number in range(40):
        synced.write(f"downloads/fonts/font-{number:02}.txt", "A font.")
    assert "font-39.txt" not in synced.run("install", folder, code=1).stdout
    assert "font-39.txt" in synced.run("install", folder, "-v", code=1).stdout
