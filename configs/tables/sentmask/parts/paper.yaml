# The paper does not say which BART it uses. We take the large one.
model: {name: facebook/bart-large}
# The paper's official splits, including the training rows whose source is also in validation or test.
data: {overlap: keep}
