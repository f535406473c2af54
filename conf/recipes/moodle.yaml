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
