"""Where codes and synonyms come from. A saved model needs none of this."""
