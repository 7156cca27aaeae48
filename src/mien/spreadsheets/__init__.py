"""The one reader of tables that people type, or that a spreadsheet or R saves: trials, labels and edited results.

| Module | Its job |
|---|---|
| `headers` | finding the header below any titles, and comparing the names of columns |
| `text`, `workbooks` | a file's cells as text, row by row |
| `table` | a header with rows that fit it, from either kind of file |
| `cells` | what a cell means: a blank, a number with either decimal mark, or a person's name |
"""
