# The five files of KDD Cup 2015. Who drops out of a MOOC, as seen after its first 30 days?
name: kdd2015

people:
  file: enrollment_train
  join: [{file: date, columns: from}]
  key: enrollment_id
  person: username
  cohort: course_id
  starts_at: from

label: {file: truth_train, header: [enrollment_id, dropout], column: dropout, positive: 1}
cutoff: 29

logs:
  events:
    file: log_train
    join:
      - {file: object, rename: {module_id: object}, by: object, columns: [category, start]}
      # Each item lists its children, so read the other way round the same file gives each item's parent.
      - {file: object, rename: {children: object, module_id: parent}, split: object, by: object, columns: parent}
    time: time
    event: [event, source, category]
    same_as: {nagivate: navigate}
    object: object
    parent: parent
    released: start
