"""D-HGN (Feng, Feng and Qin 2021): a graph of speakers, utterances and concepts feeds a copying LSTM decoder."""
