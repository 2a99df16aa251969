"""Trees on a Doc: tokens, sentences, storage, and the views and glossary that users work with."""
