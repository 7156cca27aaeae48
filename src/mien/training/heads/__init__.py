"""`--method heads`: new last layers on the embeddings of `default`, whose networks stay as they are."""
