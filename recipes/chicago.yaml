# Reads the City of Chicago's "Crimes - 2001 to Present" export as downloaded.
name: chicago
kind: stacking
purpose: Which of six offence subtypes a recorded incident against a child is, from its place and time alone
population: Incidents of those subtypes recorded by the Chicago Police Department since 2001
limitations:
  - Place and time say little about the subtype. Read the accuracy beside that of always naming the commonest one.
  - It describes what was reported and how it was coded, both of which change over the years.
  - It says nothing about any person, household or neighbourhood's risk.

# The wording of `Description` has changed over the years. The codes have not.
filter:
  IUCR: ["1582", "1750", "1751", "1752", "1753", "1754"]
outcome:
  column: IUCR
  labels:
    "1582": child pornography
    "1750": child abuse
    "1751": sexual abuse by family member
    "1752": aggravated sexual abuse by family member
    "1753": sexual assault by family member
    "1754": aggravated sexual assault by family member

# The other columns restate the outcome or these, or are known only afterwards (Arrest, Domestic).
include: [Date, Block, Location Description, Beat, District, Latitude, Longitude]
subgroups: [District, Year]

features:
  Date:
    type: datetime
    date_order: month_first
    parts: [year, month, day, hour]
    theme: time
  Block:
    type: category
    open: true
    extract: '^(?:\d[\dXx]*\s+)?(.+)$' # "048XX S KENWOOD AVE" and "S KENWOOD AVE" are one street
    label: Street
    theme: place
  Location Description: {type: category, open: true, optional: true, label: Type of place, theme: place}
  Beat: {type: category, open: true, label: Police beat, theme: place}
  District: {type: category, open: true, optional: true, label: Police district, theme: place}
  Latitude: {type: number, optional: true, fill_by: [Beat, District], theme: place}
  Longitude: {type: number, optional: true, fill_by: [Beat, District], theme: place}
