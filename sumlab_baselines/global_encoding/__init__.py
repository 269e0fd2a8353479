"""Global Encoding (Lin, Sun, Ma and Su 2018): a convolutional gate filters the states of an LSTM encoder."""
