import unittest

from slugs import slugify


class Fixed(unittest.TestCase):
    def test_one_hyphen_between_words(self):
        self.assertEqual(slugify("Cats  &  dogs -- a guide"), "cats-dogs-a-guide")
        self.assertEqual(slugify("one__two"), "one-two")

    def test_no_hyphen_at_either_end(self):
        self.assertEqual(slugify("Hello, World!"), "hello-world")
        self.assertEqual(slugify("  (Draft) plan?! "), "draft-plan")

    def test_nothing_but_punctuation(self):
        self.assertEqual(slugify("?!"), "untitled")
        self.assertEqual(slugify(" - "), "untitled")
