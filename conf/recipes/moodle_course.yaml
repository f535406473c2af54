# Moodle's downloads, with a roster and marks. Who will end a course below 50, as seen after six weeks?
#
#   logs/COURSE.csv     Reports > Logs > Download, one file for each course
#   grades/COURSE.csv   Grades > Export, one file for each course, with a user_id column
#   roster.csv          course, user_id, name, email, role, and whatever else is known at the start
#   courses.csv         course, term, start
name: moodle_course

people:
  file: roster
  join: [courses]
  only: {role: Student}
  key: [course, user_id]
  person: user_id
  cohort: course
  term: term
  starts_at: start

label: {file: grades/*, file_name_as: course, column: Course total, below: 50}
cutoff: 41

logs:
  activity:
    file: logs/*
    day_first: true
    file_name_as: course
    extract:
      course: {from: course, pattern: '^(?:logs_)?(.+?)(?:_\d{8}-\d{4})?$'}     # Moodle adds the time of the download
      user_id: {from: Description, pattern: "user with (?:the )?id '(\\d+)'"}
      module: {from: Description, pattern: "course module (?:with )?id '(\\d+)'"}
    time: Time
    event: [Component, Event name]
    object: module
  grades:
    file: grades/*
    file_name_as: course
    # The day of the course on which each column's marks were released. Other columns are never features.
    marks: {Quiz 1: 10, Assignment 1: 24, Quiz 2: 45, Assignment 2: 66}

show: [name, email]
