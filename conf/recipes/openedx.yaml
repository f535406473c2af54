# An Open edX data package, in one folder. Which recent learners will be silent for the next two weeks?
#
#   ORG-SITE-events-DATE.log.gz                              the tracking logs, decrypted
#   ORG-COURSE-RUN-student_courseenrollment-SITE-analytics.sql
#   ORG-COURSE-RUN-student_courseaccessrole-SITE-analytics.sql
name: openedx

people:
  file: "*student_courseenrollment*.sql"
  join:
    - file: "*student_courseaccessrole*.sql"
      derive: {team: "'yes'"}
      by: [course_id, user_id]
      columns: team
      optional: true
    - file: "*.log*"          # the table says who has unenrolled, and only the log says when
      rename: {event.course_id: course_id, event.user_id: user_id, time: unenrolled}
      where: event_type = 'edx.course.enrollment.deactivated'
      merge: {by: [course_id, user_id], latest: unenrolled}
      by: [course_id, user_id]
      columns: unenrolled
      optional: true
  derive: {left: case when is_active = 0 then unenrolled end}
  where: team is null
  # This keeps nothing else: `is_active` and `mode` are as of the export, and would tell the future.
  merge: {by: [course_id, user_id], earliest: created, latest: left}
  key: [course_id, user_id]
  person: user_id
  cohort: course_id
  joined_at: created
  left_at: left

label: {inactive_for: 14d}
cutoff: latest                # each learner may have their own pace, so no course's start is needed
look_back: 28d

logs:
  activity:
    file: "*.log*"
    rename: {context.course_id: course_id, context.user_id: user_id}
    derive:
      item: coalesce(context.module.usage_key, split_part(page, '?', 1))
      score: event.grade / nullif(event.max_grade, 0)
    # The browser repeats the server's `problem_check`. The server also logs each request, and what is done to a learner.
    where: >-
      user_id is not null and course_id is not null and (
        event_source in ('browser', 'mobile') and event_type not in ('problem_check', 'problem_graded')
        or event_source = 'server' and (
          event_type in ('problem_check', 'showanswer', 'openassessmentblock.create_submission')
          or starts_with(event_type, 'edx.forum.')))
    time: time
    event: event_type
    object: item
    values: score
    known_after: 0d

columns: {event.grade: number, event.max_grade: number}       # a whole export may have none
