# Plays of a mobile game (Kim, Choi, Lee and Rhee, 2017). Who will not play in the next 14 days?
name: game

people: {key: player}
label: {inactive_for: 14d}
cutoff: latest

logs:
  plays: {file: plays*, time: time, values: [score], known_after: 0d}
