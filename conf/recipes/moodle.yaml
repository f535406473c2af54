# Moodle's log report and nothing else (Reports > Logs > Download): a folder with one file for each course.
# Who will be silent for two weeks, as seen after six? Staff are in the log too: with a roster, use moodle_course.
name: moodle

people:                       # no file: everyone who appears in the log
  key: [course, user_id]
  person: user_id
  cohort: course
  starts_at: Time             # a course starts with its first event

label: {inactive_for: 14d}
cutoff: 41

logs:
  activity:
    file: "*"
    day_first: true
    file_name_as: course
    extract:
      course: {from: course, pattern: '^(?:logs_)?(.+?)(?:_\d{8}-\d{4})?$'}     # Moodle adds the time of the download
      user_id: {from: Description, pattern: "user with (?:the )?id '(\\d+)'"}
      module: {from: Description, pattern: "course module (?:with )?id '(\\d+)'"}
    time: Time
    event: [Component, Event name]
    object: module
