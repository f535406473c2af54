# Moodle's downloads, with a roster and marks. Who will end a course below 50, as seen after six weeks?
#
#   logs/         Reports > Logs > Download, one file for each course
#   grades/       Grades > Export, with Percentage ticked, one file for each course
#   roster.csv    course (its short name), user_id, name, email, role, and whatever else is known at the start
#   courses.csv   course, term, start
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

label:
  file: grades/*
  file_name_as: course
  also_called:
    email: [Email address, 6]
    Course total: [Course total (Percentage), Course total (Real)]
  extract:
    course: {from: course, pattern: '^(.+?)(?: Grades| \S+-\d{8}_\d{4}-\w+_separated)?$'}
  join: {file: roster, by: [course, email], columns: user_id}     # a grade export has no user id
  column: Course total
  below: 50

cutoff: 41

logs:
  activity:
    file: logs/*
    day_first: true           # only counts where the dates cannot tell
    file_name_as: course
    # Headings come in the site's language, but keep their places. Descriptions are always in English.
    also_called: {Time: 1, Component: 5, Event name: 6, Description: 7}
    extract:
      course: {from: course, pattern: '^(?:logs_)?(.+?)(?:_\d{8}-\d{4})?$'}     # Moodle adds the time of the download
      user_id:                # who acted: not the system (-1), nor someone to whom a thing was done
        from: Description
        pattern: ^The user with (?:the )?id (?:\S+ (?:has had|has been|was|completed the course) |'?(\d+))
      module: {from: Description, pattern: "course module (?:with )?id\\s+'(\\d+)'"}
    time: Time
    event: [Component, Event name]
    object: module
  grades:
    file: grades/*
    file_name_as: course
    also_called:
      email: [Email address, 6]
      Quiz 1: "*: Quiz 1 (*)"
      Assignment 1: "*: Assignment 1 (*)"
      Quiz 2: "*: Quiz 2 (*)"
      Assignment 2: "*: Assignment 2 (*)"
    extract:
      course: {from: course, pattern: '^(.+?)(?: Grades| \S+-\d{8}_\d{4}-\w+_separated)?$'}
    join: {file: roster, by: [course, email], columns: user_id}     # a grade export has no user id
    # The day of the course on which each column's marks were released. Other columns are never features.
    # Give your own under their whole headings, such as "Quiz: Week 1 (Percentage)".
    marks: {Quiz 1: 10, Assignment 1: 24, Quiz 2: 45, Assignment 2: 66}

show: [name, email]
