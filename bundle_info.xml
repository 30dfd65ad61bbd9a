<!-- ChimeraX's `devel build` reads this, and so does tools/build_plugins.py for both plugins. -->
<BundleInfo name="ChimeraX-FoldStates" version="0.4.0" package="chimerax.foldstates"
            customInit="true" minSessionVersion="1" maxSessionVersion="1">
  <Author>The FoldStates maintainers</Author>
  <Email></Email>
  <URL></URL>
  <License>Apache-2.0</License>
  <Synopsis>See a protein's alternative conformations</Synopsis>
  <Description>Samples a chain with Cfold, groups the samples into states, scores them against
loaded crystal structures, and morphs between them.</Description>
  <Categories>
    <Category name="Structure Prediction"/>
  </Categories>
  <Dependencies>
    <Dependency name="ChimeraX-Core" version=">=1.7"/>
    <Dependency name="pyzmq" version=">=23"/>
  </Dependencies>

  <!-- What is under `carried` is never imported: the Install button makes the backend from it. -->
  <AdditionalPackages>
    <Package name="chimerax.foldstates" folder="plugin_chimerax"/>
    <Package name="chimerax.foldstates.client" folder="client/foldstates_client"/>
    <Package name="chimerax.foldstates.carried.foldstates" folder="backend/foldstates"/>
    <Package name="chimerax.foldstates.carried.foldstates_weights" folder="weights/foldstates_weights"/>
    <Package name="chimerax.foldstates.carried.requirements" folder="requirements"/>
  </AdditionalPackages>
  <DataFiles>
    <DataFile>docs/user/*/*.html</DataFile>
  </DataFiles>
  <DataFiles package="chimerax.foldstates.carried.foldstates.structures">
    <DataFile>*.tsv</DataFile>
  </DataFiles>
  <DataFiles package="chimerax.foldstates.carried.foldstates.runs.report">
    <DataFile>*.html</DataFile>
    <DataFile>*.css</DataFile>
    <DataFile>*.js</DataFile>
  </DataFiles>
  <DataFiles package="chimerax.foldstates.carried.foldstates_weights">
    <DataFile>*.toml</DataFile>
  </DataFiles>
  <DataFiles package="chimerax.foldstates.carried.requirements">
    <DataFile>*.txt</DataFile>
  </DataFiles>

  <Classifiers>
    <ChimeraXClassifier>Tool :: FoldStates :: Structure Prediction ::
      See a protein's alternative conformations</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates :: Structure Prediction ::
      Sample a chain's conformations</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates cancel :: Structure Prediction ::
      Stop what this viewer has started</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates wait :: Structure Prediction ::
      Return when all that this viewer has started has ended</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates open :: Structure Prediction ::
      Show an earlier run</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates compare :: Structure Prediction ::
      Score a finished run against more structures</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates cluster :: Structure Prediction ::
      Find the states among models that were made elsewhere</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates recluster :: Structure Prediction ::
      Find a run's states again, without sampling</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates motion :: Structure Prediction ::
      Show the rigid domains, hinges and axes between two chains</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates distance :: Structure Prediction ::
      Measure the distance between two residues in every sample</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates report :: Structure Prediction ::
      Open a run's report in the browser, or save it</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates table :: Structure Prediction ::
      Log a run's states, and what made them</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates show :: Structure Prediction ::
      Display some of a run's models, and hide its others</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates crystals :: Structure Prediction ::
      Display or hide the structures that a run is compared with</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates color :: Structure Prediction ::
      Colour a run's models</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates superpose :: Structure Prediction ::
      Lay a run's models and its loaded crystal structures on each other</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates morph :: Structure Prediction ::
      Morph between two chains of one protein</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates export :: Structure Prediction ::
      Write a run's models as they now lie, its tables and its landscape</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates install :: Structure Prediction ::
      Install the backend in an environment of its own</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates backend :: Structure Prediction ::
      Show which backend program is used, or choose one from now on</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates connect :: Structure Prediction ::
      Use a backend on another machine, through an SSH tunnel</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates disconnect :: Structure Prediction ::
      Use this machine's backend again</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: foldstates doctor :: Structure Prediction ::
      Check the backend, and say what to do about each problem</ChimeraXClassifier>
  </Classifiers>
</BundleInfo>
