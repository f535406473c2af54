# The rows and labels of game_rows, from the log alone.
name: game_from_log
people: {key: player}
label: {inactive_for: 10d}
cutoff: {after_joining: 5d}
logs:
  plays:
    file: plays
    time: time
    values: [score]
    known_after: 0d
    features:
      plays in the last day: {count: true, last: 1d}
      spread of scores: {std: score}
      last score: {latest: score}
