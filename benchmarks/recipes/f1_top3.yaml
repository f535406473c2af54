# Formula 1, as RelBench states it: which drivers will qualify among the first three in the next 30 days?
name: f1_top3
people: {file: rows, key: driverId, join: drivers, derive: {age in days: "cutoff - dob"}}
label: {column: label}
cutoff: {column: cutoff}
look_back: 365d
drop: [dob, raceId]
columns: {constructorId: id}
logs:
  results:
    file: results
    derive: {finished: "statusId = 1"}
    time: date
    event: finished
    values: [positionOrder, grid, points, laps]
    known_after: 0d
    features:
      share finished: {mean: "statusId = 1"}
      share finished in 90 days: {mean: "statusId = 1", last: 90d}
  qualifying: {file: qualifying, time: date, values: [position], known_after: 0d}
history:
  drives: {file: results, time: date, columns: []}
  standings: {file: driver_standings, time: date, columns: [position, wins]}
  team: {file: constructor_standings, by: constructorId, time: date, columns: [position, wins]}
  team results:
    file: results
    by: constructorId
    time: date
    columns: []
    features: {share finished by the team: {mean: "statusId = 1", last: 180d}}
