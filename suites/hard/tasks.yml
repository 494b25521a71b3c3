# Nine tasks on one document store, for telling strong models apart: scorecard run --suite builtin:hard --model NAME
# rubrics/<id>/why.md says where the prompt, the source or its docs determine each hidden test.
defaults:
  visibility: public
  sandbox: ./sandboxes/strongroom
  timeout: 45m
  max_steps: 50
  # -I keeps a unittest.py or sitecustomize.py in the task's folder from replacing the real one.
  verify: python3 -I -B -m unittest discover -v -s hidden_tests -t . -p test_verify.py
  guard: python3 -I -B -m unittest discover -v -s tests -t .

tasks:
  - id: missing-chunks
    title: Uploads that lose their content
    area: bugfix
    prompt: |
      Every few weeks a download fails with `MissingChunk`, for an object whose upload had succeeded. The disks are
      fine. Find out why, and make sure that it cannot happen again.

  - id: power-cut
    title: Stores that do not survive a power cut
    area: bugfix
    prompt: |
      Since last week's power cuts, several stores refuse to open (`Corrupt`). On others, whose disks had filled up for
      a while, the web workers carried on but disagreed about what was stored, and now those do not open either. Make
      strongroom come through such things the way it is supposed to. Nobody has touched the files of any of these
      stores. They must all open again, with everything that their users were told had been done.

  - id: mirror-drift
    title: Mirrors that drift
    area: bugfix
    prompt: |
      The branch offices keep finding that their mirrors differ from head office's store: files that are missing, out
      of date, or should be gone. Make the mirror do what it promises. The mirrors that are already off must be right
      after their next run. And since the offices run the job over lines that are ever fuller, a file whose content an
      office already has should not be fetched from head office again.

  - id: restore-drill
    title: Backups that fail the drill
    area: bugfix
    prompt: |
      In the restore drill, some backup sets could not be restored and others came back with things missing. Make the
      backups trustworthy. Customers' vaults already hold such sets. Nothing can be done for those, but the next
      ordinary backup into such a vault has to be good. And whenever a restored store takes a lost one's place, what
      happened after its set is gone, but nobody who still relies on something from the lost store may be misled.

  - id: leaks
    title: Files that people should not know of
    area: bugfix
    prompt: |
      An audit found that ordinary users know of files that they have no right to read, and in some cases have copies.
      No administrator or stolen token was involved. Find every way in which the store lets that happen and close it,
      without taking away anything that people are entitled to.

  - id: slow-listing
    title: Listings in big buckets
    area: performance
    prompt: |
      In our big buckets one page of a listing takes seconds, in the web interface too, and everyone else waits for the
      lock meanwhile. A page should cost about the same however much else the bucket holds, whoever asks, and also
      while the bucket is being written to. So should every other request that concerns only a few of its objects.
      All must give the same results as before, and writes must not get slow in exchange.

  - id: rename-bucket
    title: Rename a bucket
    area: feature
    prompt: |
      Add `session.rename_bucket(old, new)` and `strongroom bucket rename OLD NEW`, for whoever may delete the bucket.
      Afterwards everything should be as if the bucket had had the new name from the start, and the old name is free.
      Not every client and cron job can be changed on the same day, so until another bucket takes the old name, it must
      go on working wherever the new one does. The store stays in use meanwhile, and a rename must not disturb anything
      that is running.

  - id: erase
    title: Erase every trace of an object
    area: feature
    prompt: |
      Legal has to honour erasure requests. Add `session.erase(bucket, key)`, for administrators. When it returns, the
      object is gone with all its history, also if it was deleted or purged earlier, and no file in the store's folder
      holds its key, its tags or its content any more, except for what objects that still exist have too. Nothing else
      may be disturbed. Leave vaults, mirrors and grants aside.

  - id: accents
    title: One key, two spellings
    area: feature
    prompt: |
      Files from Macs show up twice, because macOS spells `é` as `e` plus a combining accent. Make keys that are
      canonically equivalent in Unicode the same key, everywhere, and always show them in NFC. Where a store already
      has both spellings, they become one object with the versions of both, and if either could be read, a read gets
      the later written of those that could. No merge may cost anyone data, and the upgrade must not weaken any
      restriction.
