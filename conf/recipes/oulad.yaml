# The Open University Learning Analytics Dataset (Kuzilek, Hlosta and Zdrahal, 2017), as CSV or Parquet.
# Who will fail or withdraw, as seen after four weeks? Days count from the start of each presentation.
name: oulad

people:
  file: studentInfo
  join: [studentRegistration]
  key: [code_module, code_presentation, id_student]
  person: id_student
  cohort: [code_module, code_presentation]
  term: code_presentation
  joined_at: date_registration
  left_at: date_unregistration

label: {column: final_result, positive: [Fail, Withdrawn]}
cutoff: 27

logs:
  clicks:
    file: studentVle
    join: [{file: vle, by: id_site}]
    time: date
    event: activity_type
    object: id_site
    count: sum_click
  work:
    file: studentAssessment
    join: [assessments]
    time: date_submitted
    event: [assessment_type, is_banked]
    object: id_assessment
    values: [score]
    # The day a mark was released is not recorded. Published figures count it from the day of submission, and so
    # does this recipe. That flatters the model: with your own data, state the real delay.
    known_after: 0d
    weight: weight
    due: date

audit: [gender, age_band, disability, imd_band]
