# A mobile game: five days after their first play, who will not play in the next ten?
name: game
people: {file: rows, key: player}
label: {column: label}
cutoff: {column: cutoff}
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
