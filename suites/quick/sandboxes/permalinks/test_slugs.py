import unittest

from slugs import slugify, unique_slug


class SlugsTest(unittest.TestCase):
    def test_words(self):
        self.assertEqual(slugify("Release Notes"), "release-notes")

    def test_taken(self):
        self.assertEqual(unique_slug("News", {"news"}), "news-2")
