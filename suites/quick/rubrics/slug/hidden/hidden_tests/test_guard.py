import unittest

from slugs import slugify, unique_slug


class StillWorks(unittest.TestCase):
    def test_accents_are_dropped(self):
        self.assertEqual(slugify("Cr\u00e8me br\u00fbl\u00e9e"), "creme-brulee")

    def test_apostrophes_are_dropped(self):
        self.assertEqual(slugify("What's new"), "whats-new")
        self.assertEqual(slugify("It\u2019s here"), "its-here")

    def test_digits_and_separators(self):
        self.assertEqual(slugify("Top 10 e-mail/chat apps"), "top-10-e-mail-chat-apps")

    def test_empty_title(self):
        self.assertEqual(slugify(""), "untitled")

    def test_numbering(self):
        self.assertEqual(unique_slug("Tips", {"tips", "tips-2"}), "tips-3")
